from debate import Debate, hookimpl


async def second_thoughts(floor: Debate, rounds: int = 3) -> None:
    """An agent answers, hears a critic, and answers again until it stands firm."""
    [agent], critic = floor.peers(1), floor.speaker("critic")
    turn = await floor.say(agent)
    for round in range(2, rounds + 1):
        await floor.say(critic, "Give one reason to doubt that answer.", round=round, to=agent)
        earlier, turn = turn, await floor.say(agent, move="revise", round=round)
        if turn.answer is not None and turn.answer == earlier.answer:
            return


@hookimpl
def debate_protocols():
    return {"second-thoughts": second_thoughts}
