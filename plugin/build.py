"""Builds the driver plugin's jar, or with --check fails if the shipped jar isn't what the source builds."""

import io
import os
import re
import shutil
import subprocess
import sys
import tempfile
import zipfile
from importlib.util import find_spec
from pathlib import Path

SOURCES = Path(__file__).resolve().parent / "src"
JAR = SOURCES.parents[1] / "layers/core/rightsizer/agent/rightsizer-plugin.jar"
JDK = "17"
"""Each major version of javac writes slightly different classes. Its patch releases write the same."""
_LIBRARIES = "spark- scala-library kubernetes- jackson- hadoop-client-api slf4j-api jsr305 xbean-asm"
_LINK = re.compile(
    r"(invoke\w+|getstatic) .*// \w+ ((?:org/apache|org/slf4j|io/fabric8|com/fasterxml|scala)/[\w/$]+)"
    r"\.\"?([^:\"]+)\"?:(\S+)"
)


def jdk() -> Path | None:
    """The folder of the right javac: JAVA_HOME's, the one on the path, or one of the system's."""
    candidates = [
        Path(os.environ.get("JAVA_HOME", "/"), "bin/javac"),
        Path(shutil.which("javac") or "/javac"),
        *sorted(Path("/usr/lib/jvm").glob(f"*{JDK}*/bin/javac")),
    ]
    for javac in filter(Path.exists, candidates):
        version = subprocess.run([javac, "-version"], capture_output=True, text=True, check=False).stdout
        if version.startswith(f"javac {JDK}"):
            return javac.resolve().parent
    return None


def spark_jars() -> list[Path]:
    pyspark = find_spec("pyspark")
    assert pyspark and pyspark.origin, "The plugin is compiled against the jars of pyspark."
    jars = Path(pyspark.origin).parent / "jars"
    return sorted(jar for library in _LIBRARIES.split() for jar in jars.glob(f"{library}*.jar"))


def compile_java(tools: Path, sources: list[Path], into: Path, *libraries: Path) -> None:
    # No line numbers, so that a new comment makes no new jar, which every platform would have to prove.
    options = ["--release", "8", "-encoding", "UTF-8", "-g:source", "-proc:none", "-Xlint:all", "-Werror"]
    classpath = os.pathsep.join(map(str, [*libraries, *spark_jars()]))
    environment = os.environ | {"CLASSPATH": classpath}
    subprocess.run([tools / "javac", *options, "-d", into, *sources], env=environment, check=True)


def build(tools: Path) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        compile_java(tools, sorted(SOURCES.rglob("*.java")), Path(folder))
        classes = sorted(Path(folder).rglob("*.class"))
        members = {each.relative_to(folder).as_posix(): each.read_bytes() for each in classes}
        # A Spark that lacks what only shaping reads must still get the net.
        checked = [each for each in classes if not each.name.startswith("Shaping")]
        listing = subprocess.check_output([tools / "javap", "-c", "-p", *checked], text=True)
    links = sorted({" ".join(link) for link in _LINK.findall(listing)})
    members["rightsizer/plugin/links.txt"] = "".join(f"{link}\n" for link in links).encode()
    # Uncompressed, undated and with no manifest: nothing of this machine or its tools gets in.
    jar = io.BytesIO()
    with zipfile.ZipFile(jar, "w") as archive:
        for name, content in members.items():
            member = zipfile.ZipInfo(name)
            member.create_system = 0
            archive.writestr(member, content)
    return jar.getvalue()


def main() -> None:
    tools = jdk()
    if tools is None:
        sys.exit(f"The plugin is built with JDK {JDK}. Install it, or name it in JAVA_HOME.")
    jar = build(tools)
    if "--check" not in sys.argv:
        JAR.write_bytes(jar)
    elif jar != JAR.read_bytes():
        sys.exit(f"{JAR.name} is not what plugin/src builds. Run `make plugin`, and commit the jar.")


if __name__ == "__main__":
    main()
