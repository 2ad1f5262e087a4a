from accounts.workspaces import jobs
from campaigns.sequences import advancing
from campaigns.sequences.models import Sequence


@jobs.job(Sequence, endless=True)
def advance(sequence: Sequence) -> None:
    if advancing.advance(sequence):
        advance.enqueue(sequence.pk)


@jobs.sweep(every=5)
def advance_due() -> None:
    for sequence_id in advancing.with_work():
        advance.enqueue(sequence_id)
