from config.stack import procfile
from tests.support.stack import CHECKOUT


def test_the_package_holds_the_checkouts_procfile():
    assert procfile.PROCFILE.read_text() == (CHECKOUT / "Procfile").read_text()


def test_copies_get_labels_of_their_own_and_zero_leaves_a_process_out():
    labels = [process.label for process in procfile.processes({"high": 2, "beat": 0})]
    assert labels[:4] == ["web", "high", "high.2", "normal"]
