import pytest

from debate.components.code_identity import source_digest

SCRIPT = """
PROMPT, calls, log = "Argue.", 0, []

def helper():
    return 1

async def protocol(debate, rounds=2):
    global calls
    calls += 1
    log.append(calls)
    return [PROMPT * helper() for _ in range(rounds)]

class Base:
    def decide(self):
        return helper()

class Judge(Base):
    pass
"""


def digest(source, name):
    exec(source, namespace := {"__name__": "__main__"})
    return source_digest(namespace[name])


@pytest.mark.parametrize(
    ("name", "old", "new", "counts"),
    [
        ("protocol", "Argue.", "Deny.", True),
        ("protocol", "return 1", "return 2", True),
        ("protocol", "PROMPT * helper", "PROMPT + helper", True),
        ("Judge", "return 1", "return 2", True),
        ("protocol", ", 0, []", ", 5, [1]", False),
        ("protocol", "class Base", "other = 3\nclass Base", False),
    ],
)
def test_in_a_script_only_what_a_component_uses_counts(name, old, new, counts):
    assert old in SCRIPT
    assert (digest(SCRIPT, name) != digest(SCRIPT.replace(old, new), name)) == counts
