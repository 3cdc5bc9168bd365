"""The signs that a job's tasks must not run twice. The log reader and the driver plugin both use them.

Each is matched against one lower-case line, and must mean the same in Java. The first that matches decides.
"""

from typing import Literal, NamedTuple

TaskHazard = Literal["outside_effects", "user_code", "nondeterministic"]

_TABLE_FORMAT_FILES = (
    r"(\w*hoodie(java|spark|bloom|global|simple|backed|table|create|dataset|merge|boots|write|index|compact"
    r"|delete|base|unsafe|bucket|metadata|file|data)\w*|\w+(action|plan)executor|\w*(upsert|sort)partitioner"
    r"|sparkrdd\w+|\w+(write|insert|delete)helper|\w+(execution|rollback)strategy|\w+rollbackhelper"
    r"|sparkmetadatatable\w+|avroconversionutils|\w+sparkaction|spark(tableutil|distributeddatascan)"
    r"|databrickslogging)\.(java|scala)"
)
"""Where Hudi, Iceberg and Delta build their own RDDs. A call site names a file, and no package."""
_CLOSURES = (
    r"(flat)?map\w*|filter|foreach\w*|(tree)?(reduce|aggregate)\w*|fold\w*|combinebykey\w*|(group|key|sort)by"
    r"|zippartitions\w*|pipe"
)
"""The methods of an RDD that take a function."""

STAGE_SIGNS: list[tuple[TaskHazard | None, str]] = [
    # No table format runs Python or R, so these are the job's own wherever they are called from.
    ("user_code", r"^rdd (python|r)rdd |\| \w*(evalpython|inpandas|inarrow|scripttransform)\w* \|"),
    (None, rf" at {_TABLE_FORMAT_FILES}:\d+$"),
    # The last three are the RDD writers of Elasticsearch, OpenSearch and Cassandra.
    ("outside_effects", r"^stage (foreach|jdbc at |runjob at (esspark|opensearchspark|rddfunctions))"),
    # A call site names the method that the job called. Spark's own listing and schema jobs use `map` too, but
    # under the name of `load` or `parquet`. What goes through `rdd` has no plan, which could hide a UDF.
    ("user_code", rf"(^stage |\| )({_CLOSURES}|(run|submit)job|(tojava|java)?rdd|javatopython) at [^|]*$"),
    # A job can replace its call sites with a label of its own. The scope then still names the method.
    ("user_code", rf"\| (?!mappartitionsinternal)({_CLOSURES}) \| (?![^|]* at )[^|]*$"),
    # An RDD deals its rows out in the order of their arrival.
    ("nondeterministic", r"\| repartition \|"),
]
"""For `stage <name>`, and `rdd <name> | <scope> | <call site>`. None means that the line is harmless."""


class PlanSign(NamedTuple):
    hazard: TaskHazard
    word: str
    """Whole words, by which the reader finds the few lines that are worth matching."""
    before: str = r"\b"
    after: str = r"\b(?![#.])"
    """By default, anything but what follows the name of a column or a database."""

    @property
    def pattern(self) -> str:
        return f"{self.before}({self.word}){self.after}"


OUTSIDE_SINKS = ("JdbcRelationProvider", "JDBCWrite", "KafkaSourceProvider@", "KafkaWrite", "KafkaBatchWrite")
CONNECTOR_WRITES = ("IntoDataSourceCommand", "AppendData", "OverwriteByExpression")
TABLE_FORMATS = r"(?:Delta(?:DataSource|TableV2)|org\.apache\.(?:hudi|iceberg)|Hoodie|IcebergWrite|Noop)"
"""A connector's tasks write as they go, unless it is one of these, which commit at the end."""
OUTSIDE_WRITE = (
    "|".join(OUTSIDE_SINKS)
    + rf"|^(?!.*{TABLE_FORMATS})(.*({'|'.join(CONNECTOR_WRITES)})\w* [a-z]"
    + r"|arguments: ([^ ]*datasourcev2strategy|[\w.$]+@\w+, .*, (append|overwrite|errorifexists|ignore)$))"
).lower()
"""The same in one line, for the plugin. A formatted plan gives arguments a line of their own."""

_NOT_A_TABLE_FORMATS = r"^(?!.*(spark\.sql\.(delta|hudi)|apache\.(hudi|iceberg))\.).*"
PLAN_SIGNS = [
    PlanSign(
        "user_code",
        r"\w*(evalpython|(aggregate|window)python|(map|groups|aggregate|window)in(pandas|arrow)"
        r"|(partitions|groups)inr|withstate|scripttransformation)\w*|pythonscan|mapelements|mapgroups"
        r"|cogroup|appendcolumns|typedfilter|scala(udaf|aggregator)",
    ),
    PlanSign("user_code", r"hive\w*ud[at]?f\w*", after="#"),
    # Delta has UDFs of its own, for the files that its log lists and those that a merge touches.
    PlanSign("user_code", "udf", after=r"[(:](?!input_file_name|_file_name_#|(add|remove)#|.*\bsize#)"),
    PlanSign("user_code", r"(try_)?reflect|java_method", after=r"\("),
    # Delta reads its log with `mapPartitions`. Whose it is shows in the function that makes the objects.
    PlanSign("user_code", "mappartitions", _NOT_A_TABLE_FORMATS + r"(?<!\d\) )\b", r"\b(?![#.]| \(\d)"),
    PlanSign("user_code", "obj", _NOT_A_TABLE_FORMATS + r"(@[0-9a-f]+|<function\d>), ", "#"),
    PlanSign("user_code", "apply|call", _NOT_A_TABLE_FORMATS + r"(@[0-9a-f]+|<function\d>)\.", r"\b"),
    # Delta and Iceberg number a merge's rows, only to find those that match twice.
    PlanSign(
        "nondeterministic",
        r"rand(n|om|str)?|uniform|uuid|shuffle|monotonically_increasing_id|spark_partition_id",
        after=r"\((?!\) as _+row_id|[^()]*\)#)",
    ),
    PlanSign("nondeterministic", "sample", r"(^|[-*] |\d\) )", r"( [\d(\[]|$)"),
]
"""For the lines of a physical plan."""
