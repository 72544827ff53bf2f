"""What a fault's label in a log or a HAR file stands for."""

from mockserver.contract.exchange import AppliedFault
from mockserver.faults.fault import Fault, Outcome
from mockserver.faults.kinds import KINDS

DELAY = "delay"


def label_of(fault: Fault) -> str:
    return fault.do or str(fault.status or "+".join(fault.outcome) or DELAY)


def applied_fault(label: str) -> AppliedFault:
    if kind := KINDS.get(label):
        return AppliedFault(label, kind.carries_out, kind.alters_reply)
    is_served = label == DELAY or set(label.split("+")) <= set(Outcome)
    # Otherwise it is the status of an injected refusal.
    return AppliedFault(label, carries_out=is_served, alters_reply=not is_served)
