import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeSet;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import java.util.zip.ZipOutputStream;
import org.apache.xbean.asm9.ClassReader;
import org.apache.xbean.asm9.ClassWriter;
import org.apache.xbean.asm9.Opcodes;
import org.apache.xbean.asm9.tree.AbstractInsnNode;
import org.apache.xbean.asm9.tree.ClassNode;
import org.apache.xbean.asm9.tree.FieldInsnNode;
import org.apache.xbean.asm9.tree.LdcInsnNode;
import org.apache.xbean.asm9.tree.MethodInsnNode;
import org.apache.xbean.asm9.tree.MethodNode;

/**
 * Writes copies of the plugin's jar with one fault each, so that the real jar needs no hooks.
 * A copy that asks for a member by a wrong name is in the position of the real jar on a Spark that lacks it.
 */
public final class BrokenJars {
  private static final String LINKS = "rightsizer/plugin/links.txt";
  /** Besides the methods that Spark calls: the plugin's own thread, and each stage of a rescue. */
  private static final List<String> ALSO_THROWING = Arrays.asList("Supervisor.guarded", "SparkInternals.fence",
      "SparkInternals.requestPods", "SparkInternals.moveBlocks", "SparkInternals.retire");
  private static final Map<String, byte[]> MEMBERS = new LinkedHashMap<>();
  private static Path folder;

  private BrokenJars() {}

  /** The broken copies call this. */
  public static void raise() {
    System.out.println("RAISED");
    throw new InternalError("injected");
  }

  public static void main(String[] arguments) throws IOException {
    folder = Paths.get(arguments[1]);
    try (ZipFile jar = new ZipFile(arguments[0])) {
      for (ZipEntry entry : Collections.list(jar.entries())) {
        MEMBERS.put(entry.getName(), read(jar.getInputStream(entry)));
      }
    }
    for (String member : find(BrokenJars::foreignMember)) {
      write("missing-" + member.replaceAll("\\W+", "-"), member, (type, method) -> {
        for (AbstractInsnNode each : method.instructions) {
          if (member.equals(foreignMember(each))) {
            misname(each);
          }
        }
      });
    }
    for (ClassNode owner : classes()) {
      for (MethodNode target : owner.methods) {
        if (isEntryPoint(owner, target) && !isShaping(owner) || ALSO_THROWING.contains(nameOf(owner, target))) {
          write("throws-" + nameOf(owner, target).replace('.', '-'), "", (type, method) -> {
            if (nameOf(type, method).equals(nameOf(owner, target))) {
              inject(method);
            }
          });
        }
      }
    }
  }

  /** A run that isn't shaped never calls these classes. */
  private static boolean isShaping(ClassNode type) {
    return type.name.contains("/Shaping");
  }

  /** A public method of a class that Spark calls, unless it only returns a constant. */
  private static boolean isEntryPoint(ClassNode type, MethodNode method) {
    return (type.superName + type.interfaces).contains("org/apache/spark")
        && (method.access & Opcodes.ACC_PUBLIC) != 0 && !method.name.equals("<init>")
        && method.instructions.size() > 2;
  }

  /** At the start of what the method guards, or of the method if it guards nothing. */
  private static void inject(MethodNode method) {
    AbstractInsnNode raise = new MethodInsnNode(Opcodes.INVOKESTATIC, "BrokenJars", "raise", "()V", false);
    AbstractInsnNode first = method.instructions.getFirst();
    if (!method.tryCatchBlocks.isEmpty() && method.tryCatchBlocks.get(0).type != null) {
      first = method.tryCatchBlocks.get(0).start;
    }
    while (first.getOpcode() < 0) {
      first = first.getNext();
    }
    method.instructions.insertBefore(first, raise);
  }

  /** What an instruction uses of Spark and its libraries: by a link, or by name through reflection. */
  private static String foreignMember(AbstractInsnNode instruction) {
    String member = null;
    if (instruction instanceof MethodInsnNode && !((MethodInsnNode) instruction).name.equals("<init>")) {
      member = ((MethodInsnNode) instruction).owner + " " + ((MethodInsnNode) instruction).name;
    } else if (instruction instanceof FieldInsnNode) {
      member = ((FieldInsnNode) instruction).owner + " " + ((FieldInsnNode) instruction).name;
    } else if (instruction instanceof LdcInsnNode && instruction.getNext() instanceof MethodInsnNode
        && ((MethodInsnNode) instruction.getNext()).name.matches("method|field|forName")) {
      member = "reflected " + ((LdcInsnNode) instruction).cst;
    }
    return member == null || member.matches("(\\[L)?(java|rightsizer)/.*") ? null : member;
  }

  private static void misname(AbstractInsnNode instruction) {
    if (instruction instanceof MethodInsnNode) {
      ((MethodInsnNode) instruction).name += "Gone";
    } else if (instruction instanceof FieldInsnNode) {
      ((FieldInsnNode) instruction).name += "Gone";
    } else {
      ((LdcInsnNode) instruction).cst += "Gone";
    }
  }

  private static TreeSet<String> find(Function<AbstractInsnNode, String> name) {
    TreeSet<String> found = new TreeSet<>();
    classes().forEach(type -> type.methods.forEach(method -> method.instructions.forEach(each -> {
      if (name.apply(each) != null && !isShaping(type)) {
        found.add(name.apply(each));
      }
    })));
    return found;
  }

  private static void write(String name, String misnamed, BiConsumer<ClassNode, MethodNode> change)
      throws IOException {
    try (ZipOutputStream jar = new ZipOutputStream(Files.newOutputStream(folder.resolve(name + ".jar")))) {
      for (ClassNode type : classes()) {
        type.methods.forEach(method -> change.accept(type, method));
        ClassWriter writer = new ClassWriter(0);
        type.accept(writer);
        jar.putNextEntry(new ZipEntry(type.name + ".class"));
        jar.write(writer.toByteArray());
      }
      String links = new String(MEMBERS.get(LINKS), StandardCharsets.UTF_8);
      jar.putNextEntry(new ZipEntry(LINKS));
      jar.write(links.replace(" " + misnamed + " ", " " + misnamed + "Gone ").getBytes(StandardCharsets.UTF_8));
    }
  }

  private static List<ClassNode> classes() {
    List<ClassNode> classes = new java.util.ArrayList<>();
    MEMBERS.forEach((name, content) -> {
      if (name.endsWith(".class")) {
        ClassNode type = new ClassNode();
        new ClassReader(content).accept(type, 0);
        classes.add(type);
      }
    });
    return classes;
  }

  private static String nameOf(ClassNode type, MethodNode method) {
    return type.name.substring(type.name.lastIndexOf('/') + 1) + "." + method.name;
  }

  private static byte[] read(InputStream stream) throws IOException {
    ByteArrayOutputStream content = new ByteArrayOutputStream();
    for (int each = stream.read(); each >= 0; each = stream.read()) {
      content.write(each);
    }
    return content.toByteArray();
  }
}
