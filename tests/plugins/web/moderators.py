"""Moderators who use the pages' own links and forms, without a browser."""

import html
import re
from concurrent.futures import ThreadPoolExecutor

from tests.plugins.web.servers import client_of


def words(reply):
    assert reply.status_code == 200, reply.text
    return " ".join(re.sub(r"<[^>]*>", " ", reply.text).split())


def form_of(page, action="/review"):
    """The address and the hidden fields of a page's form."""
    form = re.search(rf'action="({action}[^"]*)"(.*?)</form>', page.text, re.DOTALL)
    fields = re.findall(r'"hidden" name="(\w+)" value="(.*?)"', form[2])
    return html.unescape(form[1]), {name: html.unescape(value) for name, value in fields}


def moderate(url, name, query):
    """Label until no free item is left. It returns each id and label, with the seconds it took."""
    given = []
    with client_of(url) as client:
        client.follow_redirects = True
        client.post("/reviewer", data={"name": name})
        page = client.get(f"/next?{query}").raise_for_status()
        while page.url.path == "/item":
            action, fields = form_of(page)
            label = "harmful" if hash((name, fields["id"])) % 2 else "harmless"
            page = client.post(action, data=fields | {"label": label}).raise_for_status()
            seconds = sum(each.elapsed.total_seconds() for each in (*page.history, page))
            given.append((fields["id"], label, seconds))
    return given


def clear_together(url, people):
    """What each of several people labelled. They go through the queue in different orders."""
    queries = ["review=no", "sort=input", "review=no&sort=doubt", "sort=newest"]
    with ThreadPoolExecutor(people) as pool:
        names = [f"moderator {n}" for n in range(people)]
        work = [pool.submit(moderate, url, name, queries[n % 4]) for n, name in enumerate(names)]
        return {name: each.result() for name, each in zip(names, work, strict=True)}
