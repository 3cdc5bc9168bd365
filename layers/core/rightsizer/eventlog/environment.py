"""What an application's settings say: its real size, its language, and whether anything else changed."""

import re
from collections.abc import Mapping
from hashlib import sha256

from rightsizer.eventlog.job_key import job_key
from rightsizer.spark import plugin
from rightsizer.spark.partitions import SQL_PARTITIONING, held
from rightsizer.spark.properties import DYNAMIC, INSTANCES, is_on, sizing_properties

# This is an allow-list, because an unknown setting may hold a run's id or a secret.
_TUNING = re.compile(
    r"spark\.((sql|shuffle|io|memory|broadcast|reducer|kryo|kryoserializer|rdd|python|speculation|locality"
    r"|serializer|task|files|rapids)(\..+)?|driver\.maxResultSize|emr\.releaseLabel)"
)
_NOT_TUNING = re.compile(
    r"secret|passw|token|credential|key$|auth|user|\bids?$|[a-z]Id$|uuid|port$|host|dir$|path$|name$|\.ui\."
    r"|spark\.sql\.catalog\.|shuffle\.service\.",
    re.IGNORECASE,
)
_PLAIN_VALUE = re.compile(r"-?\d{1,12}(\.\d+)?[a-zA-Z]{0,3}|[A-Za-z_.,$]+\d{0,2}|emr-[\w.-]+")
_CODE = ("spark.jars", "spark.jars.packages", "spark.submit.pyFiles")
_IMAGES = ("spark.kubernetes.container.image", "spark.kubernetes.executor.container.image")
_COLLECTOR = re.compile(r"-XX:\+Use\w+GC\b")
_MIB = {"k": 2**-10, "m": 1, "g": 2**10, "t": 2**20}


def settings_digest(properties: Mapping[str, str], spark_version: str | None) -> str:
    """Equal for two runs of one unchanged job, whatever their size."""
    sizing = (sizing_properties(properties).keys() - SQL_PARTITIONING) | held(properties)
    settings = {
        key: value.lower()
        for key, value in properties.items()
        if _TUNING.fullmatch(key) and key not in sizing and not _NOT_TUNING.search(key)
        if value in ("true", "false")
        or (_PLAIN_VALUE.fullmatch(value) and job_key(f"on {value}") == f"on {value}")
    }
    added = ("", plugin.JAR)
    for key in _CODE:
        # Only file names count, because folders may be temporary and query strings may hold signatures.
        names = (path.partition("?")[0].rpartition("/")[2] for path in properties.get(key, "").split(","))
        settings[key] = ",".join(sorted(job_key(name) for name in names if name not in added))
    settings |= {key: properties.get(key, "").rpartition("/")[2] for key in _IMAGES}
    settings["collector"] = " ".join(
        _COLLECTOR.findall(properties.get("spark.executor.extraJavaOptions", ""))
    )
    return sha256(repr((spark_version, sorted(settings.items()))).encode()).hexdigest()[:16]


def is_python(properties: Mapping[str, str], command: str) -> bool:
    return (
        properties.get("spark.kubernetes.resource.type") == "python"
        or properties.get("spark.yarn.isPython") == "true"
        or bool(re.search(r"\.py(\s|$)|pyspark-shell|PythonRunner", command))
        # PySpark sets these two on every context.
        or (properties.get("spark.rdd.compress"), properties.get("spark.serializer.objectStreamReset"))
        == ("True", "100")
    )


def most_executors(properties: Mapping[str, str]) -> int | None:
    """The most that Spark asks for at once. A standalone master ignores the count."""
    key = DYNAMIC + "maxExecutors" if is_on(properties, DYNAMIC + "enabled") else INSTANCES
    count = re.fullmatch(r"\d{1,10}", properties.get(key, "").strip())
    standalone = properties.get("spark.master", "").startswith(("spark://", "local"))
    return int(count[0]) if count and not standalone else None


def in_effect(
    properties: Mapping[str, str], heap_mib: int | None, cores: int | None, executors: int
) -> dict[str, str]:
    """The sizing properties, corrected by the default resource profile and the executors that came."""
    effect = sizing_properties(properties)
    if cores:
        effect["spark.executor.cores"] = str(cores)
    if heap_mib and heap_mib > 0:
        asked = re.fullmatch(r"(\d{1,15})([kmgt])b?", effect.get("spark.executor.memory", "").strip().lower())
        if not asked or int(asked[1]) * _MIB[asked[2]] != heap_mib:
            effect["spark.executor.memory"] = f"{heap_mib}m"
    if effect.get("spark.dynamicAllocation.enabled", "").strip().lower() != "true":
        master = properties.get("spark.master", "")
        if local_cluster := re.match(r"local-cluster\[\s*(\d{1,6})", master):
            effect["spark.executor.instances"] = local_cluster[1]
        # A standalone master ignores the count, and gives what its workers have.
        elif executors and ("spark.executor.instances" not in effect or master.startswith("spark://")):
            effect["spark.executor.instances"] = str(executors)
    return effect
