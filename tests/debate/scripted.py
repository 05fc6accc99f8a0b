"""A model that is a script, for seeing what each speaker is sent."""

import re

import debate

TOPICS = {
    "name": "topics",
    "question": "What is it about?",
    "labels": ["sport", "science", "politics"],
}


def prompt(request):
    return "\n".join(message.text for message in request.messages)


class Script:
    """Signs each speech with a code, so that any prompt shows whose words it holds."""

    def __init__(self, say=lambda request: ""):
        self.say = say
        self.speeches = {}
        self.judged = []

    def speak(self, request):
        if request.choices:
            return "undecided"
        code = f"<{debate.digest(request.model_dump(exclude={'messages'}))[:5]}"
        code += f"{debate.digest(prompt(request))[:8]}>"
        self.speeches[code] = request
        return f"{code}\n{self.say(request)}"

    def judge(self, request):
        self.judged.append(request)
        return min(request.choices) if request.choices else "Answer: 1"

    def run(self, folder, rows=({"text": "A post."},), overrides=(), **config):
        backends = {"speaker": self.speak, "judge": self.judge}
        config = {"backends": backends, "judge": {"name": "llm", "backend": "judge"}} | config
        return list(debate.run(rows, config, overrides=overrides, out=folder, progress=False))

    def request_of(self, turn):
        return self.speeches[code_of(turn)]

    def seen(self, turns, request):
        """The places of the turns whose words are in a request."""
        return [place for place, turn in enumerate(turns) if code_of(turn) in prompt(request)]

    def sight(self, turns):
        return [self.seen(turns, self.request_of(turn)) for turn in turns]


def code_of(turn):
    return re.search(r"<\w{13}>", turn["text"])[0]
