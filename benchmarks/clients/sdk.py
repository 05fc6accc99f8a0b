"""The bare `openai` SDK on its aiohttp transport, which is its cheaper one. It stores nothing."""

import asyncio
from contextlib import asynccontextmanager

from openai import AsyncOpenAI, DefaultAioHttpClient

from benchmarks.clients import MAX_TOKENS, STANCES, argue_prompt, data_url, judge_prompt, messages


@asynccontextmanager
async def asker(job):
    calls = asyncio.Semaphore(job.concurrency)

    async def ask(prompt, image_url):
        async with calls:
            completion = await client.chat.completions.create(
                model="m",
                messages=messages(prompt, image_url),
                max_tokens=MAX_TOKENS,
                temperature=0,
            )
        return completion.choices[0].message.content.strip()

    transport = DefaultAioHttpClient()
    async with AsyncOpenAI(base_url=job.url, api_key="none", http_client=transport) as client:
        yield ask


async def each_row(job, work):
    items = asyncio.Semaphore(job.concurrency)

    async def one(row):
        async with items:
            return await work(row)

    return await asyncio.gather(*map(one, job.rows))


async def arun(job):
    async def hold(row):
        text, image = row["text"], data_url(row.get("image"))
        arguments = await asyncio.gather(*(ask(argue_prompt(text, s), image) for s in STANCES))
        return await ask(judge_prompt(text, arguments), image)

    async with asker(job) as ask:
        return await each_row(job, hold)


def run(job):
    return asyncio.run(arun(job))
