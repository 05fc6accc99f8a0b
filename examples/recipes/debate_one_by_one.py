from debate import Debate, hookimpl


async def one_by_one(floor: Debate, rounds: int = 2) -> None:
    """Referees speak in a fixed order, and each hears all that came before."""
    referees = floor.peers(len(floor.debaters))
    for round in range(1, rounds + 1):
        for referee in referees:
            await floor.say(referee, move="revise" if round > 1 else "reason", round=round)


@hookimpl
def debate_protocols():
    return {"one-by-one": one_by_one}
