"""The review page and the HTTP service."""

from typing import TYPE_CHECKING

import lazy_loader

from debate import hookimpl

if TYPE_CHECKING:
    from debate_web.api import aserve as aserve
    from debate_web.api import astudy as astudy
    from debate_web.api import aview as aview
    from debate_web.api import serve as serve
    from debate_web.api import study as study
    from debate_web.api import view as view

# Every command imports this package, for its hook.
__getattr__, _, __all__ = lazy_loader.attach(
    __name__, submod_attrs={"api": ["aserve", "astudy", "aview", "serve", "study", "view"]}
)


@hookimpl
def debate_commands() -> dict[str, str]:
    return {name: f"debate_web.commands:{name}" for name in ("view", "reviews", "serve")}
