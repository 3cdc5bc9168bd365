"""What the meter makes of /proc and the cgroup. Pods with cgroups of their own can only be made up here."""

import pytest

INIT, JVM, DAEMON, WORKER, STRANGER = 1, 7, 20, 21, 30
PARENTS = {INIT: 0, JVM: INIT, DAEMON: JVM, WORKER: DAEMON, STRANGER: INIT}


def files(seconds: dict, counts_waits=True) -> dict:
    """Each process has used the given seconds, half of them in the kernel, and waited for a tenth of that."""
    found = {"proc/self/stat": f"{JVM} (java) S"}
    for pid, used in seconds.items():
        stat = f"{pid} (a (b) c) S {PARENTS[pid]} {'0 ' * 9}{used * 50} {used * 50} 0 0 20\n"
        schedstat = f"{used * 10**9} {used * 10**8} 5\n" if counts_waits else "0 0 0\n"
        found |= {f"proc/{pid}/stat": stat, f"proc/{pid}/task/{pid}/schedstat": schedstat}
    return found


@pytest.fixture
def read(java, tmp_path):
    def read(*moments):
        for number, moment in enumerate(moments):
            for name, text in moment.items():
                (path := tmp_path / str(number) / name).parent.mkdir(parents=True, exist_ok=True)
                path.write_text(text)
        return java("ReadCpu", tmp_path / "root", *(tmp_path / str(n) for n in range(len(moments))))

    return read


def test_workers_count_after_they_have_ended_and_strangers_never(read):
    first = files({INIT: 1, JVM: 10, DAEMON: 2, WORKER: 30, STRANGER: 500})
    assert read(first, files({INIT: 1, JVM: 15, DAEMON: 2})) == ["42000 4200", "47000 4700"]


def test_the_waiting_of_gc_threads_does_not_count(read):
    helper = {f"proc/{JVM}/task/8/comm": "GC Thread#12\n", f"proc/{JVM}/task/8/schedstat": f"9 {10**12} 5\n"}
    assert read(files({JVM: 10}) | helper) == ["10000 1000"]


@pytest.mark.parametrize(
    ("folder", "name", "text"),
    [
        ("", "cpu.stat", "usage_usec 60000000\nuser_usec 1\n"),
        ("cpuacct/", "cpuacct.usage", f"{60 * 10**9}\n"),
    ],
)
@pytest.mark.parametrize(("members", "expected"), [([INIT, JVM], "60000"), ([INIT, JVM, STRANGER], "10000")])
def test_the_cgroup_counts_only_if_it_is_the_pods_own(read, folder, name, text, members, expected):
    cgroup = {name: text, "cgroup.procs": "".join(f"{pid}\n" for pid in members)}
    mounted = {f"sys/fs/cgroup/{folder}{file}": content for file, content in cgroup.items()}
    assert read(files({INIT: 1, JVM: 10, STRANGER: 50}) | mounted) == [f"{expected} 1000"]


def test_a_kernel_that_counts_no_waiting_gives_no_reading(read):
    assert read(files({JVM: 10}, counts_waits=False)) == ["unknown"]
