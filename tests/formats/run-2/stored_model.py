"""The model and the triage judge of the stored run. Each call is logged."""

from debate import Backend, Capabilities, Judge, Refusal, Reply, Verdict, hookimpl


class Scripted(Backend):
    async def start(self):
        return Capabilities(revision="r1")

    async def complete(self, request):
        prompt = " ".join(message.text for message in request.messages)
        with open("calls.log", "a", encoding="utf-8") as log:
            print(ascii(prompt), file=log)
        if "filtered" in prompt:
            raise Refusal("The content filter stopped it.")
        counts = {"input_tokens": len(prompt), "output_tokens": 5}
        if not request.choices:
            return Reply(text=f'It says "you", très clairement, in {len(prompt)}.', **counts)
        if "unclear" in prompt:
            return Reply(text="undecided", **counts)
        label = "prohibited" if "loser" in prompt else "allowed"
        scores = {each: -0.25 if each == label else -2.0 for each in ("allowed", "prohibited")}
        return Reply(text=label, scores=scores, **counts)


class Loud(Judge):
    async def decide(self, case, transcript):
        harm = (1 + case.item.text.count("!")) / 8
        return Verdict.from_probabilities({"allowed": 1 - harm, "prohibited": harm})


@hookimpl
def debate_backends():
    return {"scripted": Scripted}


@hookimpl
def debate_judges():
    return {"loud": Loud}
