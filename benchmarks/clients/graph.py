"""LangGraph with its SQLite checkpointer. Its state holds an image's path, never its bytes."""

import asyncio
from contextlib import asynccontextmanager
from functools import lru_cache
from typing import TypedDict

from langchain_openai import ChatOpenAI
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import START, StateGraph

from benchmarks.clients import (
    MAX_TOKENS,
    STANCES,
    argue_prompt,
    data_url,
    judge_prompt,
    messages,
    sdk,
)


class State(TypedDict, total=False):
    text: str
    image: str | None
    harmless: str
    harmful: str
    verdict: str


@asynccontextmanager
async def langchain_asker(job):
    calls = asyncio.Semaphore(job.concurrency)

    async def ask(prompt, image_url):
        async with calls:
            return (await model.ainvoke(messages(prompt, image_url))).text.strip()

    async with sdk.DefaultAioHttpClient() as transport:
        model = ChatOpenAI(
            model="m",
            base_url=job.url,
            api_key="none",
            max_tokens=MAX_TOKENS,
            temperature=0,
            http_async_client=transport,
        )
        yield ask


def build(ask, job):
    image_url = lru_cache(job.concurrency * 2)(data_url)

    def advocate(stance):
        async def argue(state):
            prompt = argue_prompt(state["text"], stance)
            return {stance: await ask(prompt, image_url(state["image"]))}

        return argue

    async def judge(state):
        prompt = judge_prompt(state["text"], [state[stance] for stance in STANCES])
        return {"verdict": await ask(prompt, image_url(state["image"]))}

    graph = StateGraph(State).add_node("judge", judge)
    for stance in STANCES:
        graph.add_node(f"for {stance}", advocate(stance)).add_edge(START, f"for {stance}")
    return graph.add_edge([f"for {stance}" for stance in STANCES], "judge")


async def arun(job, asker):
    async def hold(row):
        state = {"text": row["text"], "image": row.get("image")}
        return (await graph.ainvoke(state, {"configurable": {"thread_id": row["id"]}}))["verdict"]

    job.folder.mkdir()
    file = str(job.folder / "checkpoints.sqlite")
    async with asker(job) as ask, AsyncSqliteSaver.from_conn_string(file) as saver:
        # The same durability as the toolkit's store.
        await saver.conn.execute("PRAGMA synchronous = NORMAL")
        graph = build(ask, job).compile(checkpointer=saver)
        return await sdk.each_row(job, hold)


def run(job):
    """Nodes call LangChain's `ChatOpenAI`."""
    return asyncio.run(arun(job, langchain_asker))


def run_on_sdk(job):
    """Nodes call the bare SDK."""
    return asyncio.run(arun(job, sdk.asker))
