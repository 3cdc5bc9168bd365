import os
import subprocess
from pathlib import Path

import pytest

from plugin.build import JAR, JDK, compile_java, jdk, spark_jars


@pytest.fixture(scope="session")
def tools():
    return jdk() or pytest.skip(f"the plugin's tests need JDK {JDK}")


@pytest.fixture(scope="session")
def java(tools, tmp_path_factory):
    """java("ReadSigns", ...) runs one of this folder's classes on the shipped jar, and gives its lines."""
    classes = tmp_path_factory.mktemp("classes")
    compile_java(tools, sorted(Path(__file__).parent.glob("*.java")), classes, JAR)
    classpath = os.pathsep.join(map(str, [classes, JAR, spark_jars()[0].with_name("*")]))

    def run(name, *arguments):
        command = [tools / "java", "-cp", classpath, f"rightsizer.plugin.{name}", *map(str, arguments)]
        return subprocess.check_output(command, text=True).splitlines()

    return run
