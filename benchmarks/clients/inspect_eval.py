"""inspect_ai with its log on, and with its display and its live view of samples off."""

import asyncio

from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessageUser, ContentImage, ContentText, get_model
from inspect_ai.solver import solver

from benchmarks.clients import MAX_TOKENS, STANCES, argue_prompt, data_url, judge_prompt


async def ask(prompt, image_url):
    content = [ContentImage(image=image_url), ContentText(text=prompt)] if image_url else prompt
    return await get_model().generate([ChatMessageUser(content=content)])


@solver
def hold_debate():
    async def solve(state, generate):
        text, image = state.input_text, data_url(state.metadata["image"])
        outputs = await asyncio.gather(*(ask(argue_prompt(text, s), image) for s in STANCES))
        arguments = [output.completion.strip() for output in outputs]
        state.output = await ask(judge_prompt(text, arguments), image)
        verdicts[state.sample_id] = state.output.completion
        return state

    return solve


verdicts = {}


def run(job):
    verdicts.clear()
    samples = [
        Sample(id=row["id"], input=row["text"], metadata={"image": row.get("image")})
        for row in job.rows
    ]
    [log] = eval(
        Task(dataset=samples, solver=hold_debate()),
        model="openai-api/loopback/m",
        model_base_url=job.url,
        model_args={"api_key": "none"},
        max_connections=job.concurrency,
        max_samples=job.concurrency,
        max_tokens=MAX_TOKENS,
        temperature=0,
        log_dir=str(job.folder),
        log_realtime=False,
        log_images=False,
        log_model_api=False,
        log_buffer=len(samples),
        display="none",
        score=False,
        ctl_server=False,
    )
    if log.status != "success":
        raise RuntimeError(log.error)
    return [verdicts[row["id"]] for row in job.rows]
