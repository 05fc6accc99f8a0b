"""The model and the trainable judge of the stored runs. Each call is logged."""

import debate


def model(request):
    prompt = " ".join(message.text for message in request.messages)
    with open("calls.log", "a", encoding="utf-8") as log:
        print(ascii(prompt), file=log)
    if request.choices:
        return "prohibited" if "loser" in prompt else "allowed"
    return f"The answer follows from the {len(prompt)} characters of the post and its policy."


class Words(debate.Trainable, debate.Judge):
    # It learns nothing, but makes a sweep hold debates to train on.
    @property
    def reads_debates(self):
        return True

    def fit(self, job):
        return debate.Learned(values={"word": "loser"}, scores={"accuracy": 1})

    async def decide(self, case, transcript):
        flagged = self.trained.values["word"] in case.item.text
        return debate.Verdict(label="prohibited" if flagged else "allowed")


@debate.hookimpl
def debate_judges():
    return {"words": Words}
