from debate import JUDGE, Debate, hookimpl

SUM_UP = "Sum up each agent's reasoning and answer, briefly and fairly. Add nothing of your own."


async def summarised(floor: Debate, agents: int = 3, rounds: int = 2) -> None:
    """Agents hear each other only through a summary, which keeps many agents' prompts short."""
    peers = floor.peers(agents)
    for round in range(1, rounds + 1):
        clerk, move = floor.speaker(f"summariser-{round}"), "revise" if round > 1 else "reason"
        await floor.together(floor.say(p, move=move, round=round, to=[clerk, JUDGE]) for p in peers)
        if round < rounds:
            await floor.say(clerk, SUM_UP, round=round, to=peers)


@hookimpl
def debate_protocols():
    return {"summarised": summarised}
