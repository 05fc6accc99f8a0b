from debate import JUDGE, Debate, hookimpl

MERGE = "Some of those replies may be wrong. Take what is sound in them, and write a better one."


async def layers(floor: Debate, layers: int = 2) -> None:
    """Each layer reads only the one before it, and an aggregator gives the answer."""
    stack = [
        [floor.speaker(f"layer-{n}-{k}", each) for k, each in enumerate(floor.debaters, 1)]
        for n in range(1, layers + 1)
    ]
    aggregator = floor.speaker("aggregator")
    for n, (layer, readers) in enumerate(zip(stack, [*stack[1:], [aggregator]], strict=True), 1):
        instruction = MERGE if n > 1 else None
        await floor.together(floor.say(each, instruction, round=n, to=readers) for each in layer)
    await floor.say(aggregator, MERGE, round=layers + 1, to=JUDGE, answer=True)


@hookimpl
def debate_protocols():
    return {"layers": layers}
