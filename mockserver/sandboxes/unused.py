"""Lists the rules, stubs and faults of a sandbox that no request has met."""

from mockserver.api.service import Service
from mockserver.faults.labels import label_of
from mockserver.text import show


def unused_rules(service: Service) -> list[str]:
    """Name all that was scripted and never met, to follow "No request met the". The demo's own runs are left out."""
    simulation = service.simulation
    return [
        *(f"scripted run {show(rule.name)}" for rule in simulation.rulebook.unused() if not rule.is_demo),
        *(f"scripted write {show(rule.name)}" for rule in simulation.writes.rulebook.unused()),
        *(f"scripted query {show(rule.name)}" for rule in simulation.queries.unused()),
        *(f"stub {show(stub.name)}" for stub in service.stubs.unused()),
        *(
            f"fault {each.id} ({label_of(each.fault)} on {each.fault.route})"
            for each in service.faults.active
            if not each.hits
        ),
    ]
