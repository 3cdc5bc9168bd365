from pathlib import Path

from rightsizer.config.loading import load_config
from tests.stack.rig import CLUSTER, ROLE, no_log
from tests.team.rig import document, observed


def logging_to(folder):
    return f"--conf spark.eventLog.dir={folder} --conf spark.db.password=hunter2"


def test_it_writes_a_valid_shadow_configuration_without_secrets(deploy, cli):
    stack = deploy(no_log())
    stack.emr.list_virtual_clusters = lambda **_: {"virtualClusters": [{"id": CLUSTER}]}
    observed(stack, nights=2, more=logging_to("s3a://logs/spark/2027-03-01/events"))
    observed(stack, "off", more=logging_to("s3://logs/spark/team"), tags={"token": "hunter2"})
    observed(stack, "old", more=logging_to("s3a://KEY:hunter2@logs/old"))
    observed(stack, "quiet", more="")
    observed(stack, tags={"rightsizer:job": "not: a name"})
    stack.iam.denied.clear()  # The stack may not read these logs yet.
    unlogged = document(cli("init", "--json"))["without_event_log"]

    config = load_config()
    assert (config.virtual_clusters, config.execution_roles) == ([CLUSTER], [ROLE])
    assert config.log_prefixes == ["s3://logs/spark/", "s3://own-logs/spark/"]
    assert (config.code_buckets, unlogged) == (["code"], ["quiet"])
    assert list(config.jobs) == ["nightly", "off", "old", "quiet"]
    assert {config.policy_for(job).mode for job in (*config.jobs, "new")} == {"shadow"}
    assert "hunter2" not in Path("rightsizer.yaml").read_text()


def test_a_log_folder_for_each_job_becomes_one_prefix(deploy, cli):
    stack = deploy(no_log())
    for letter in "abcdefghi":
        observed(stack, letter, more=logging_to(f"s3://logs/spark/{letter}/year=2027/month=3"))
    stack.iam.denied.clear()
    cli("init", "--cluster", CLUSTER)
    assert load_config().log_prefixes == ["s3://logs/spark/"]


def test_it_finds_the_pod_templates_and_explains_repeatable_tasks(deploy, cli):
    stack = deploy(no_log())
    places = {
        "a": "s3://code/pods/a.yaml",
        "b": "s3://code/2027-03-01/b.yaml",
        "c": "s3://KEY:hunter2@code/c.yaml",
    }
    for name, uri in places.items():
        observed(stack, name, more=f"--conf spark.kubernetes.executor.podTemplateFile={uri}")
    stack.iam.denied.clear()
    cli("init", "--cluster", CLUSTER)
    assert load_config().pod_templates == ["s3://code/*/b.yaml", "s3://code/pods/a.yaml"]
    written = Path("rightsizer.yaml")
    written.write_text(written.read_text().replace("# repeatable_tasks", "repeatable_tasks"))
    assert load_config().defaults.repeatable_tasks is True


def test_an_idle_cluster_gives_a_valid_file_which_is_never_overwritten(deploy, cli):
    deploy()
    assert cli("init", "--cluster", "My Cluster").exit_code == 2
    assert cli("init", "--cluster", CLUSTER).exit_code == 0
    assert load_config().jobs == {}
    Path("rightsizer.yaml").write_text("mine")
    assert cli("init", "--cluster", CLUSTER).exit_code == 2
    assert Path("rightsizer.yaml").read_text() == "mine"


def test_the_shipped_example_starts_and_sizes_nothing_and_gives_way(deploy, cli):
    example = (Path(__file__).parents[2] / "rightsizer.yaml").read_text()
    deploy()
    Path("rightsizer.yaml").write_text(example + "# my note")
    config = load_config()
    assert (config.defaults.mode, config.policy_for("pi").mode) == ("shadow", "shadow")
    assert not any(job.schedule for job in config.jobs.values())
    assert cli("init", "--cluster", CLUSTER).exit_code == 2
    Path("rightsizer.yaml").write_text(example, newline="\r\n")
    assert cli("init", "--cluster", CLUSTER).exit_code == 0, "an edit to the example needs a new digest"
    assert load_config().virtual_clusters == [CLUSTER]
