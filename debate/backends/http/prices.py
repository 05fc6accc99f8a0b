"""List prices, from the table that ships inside genai-prices."""

import re
from functools import lru_cache
from urllib.parse import urlsplit

from debate.backends.base import Rates


@lru_cache(maxsize=4096)
def list_price(
    model: str, input_tokens: int, output_tokens: int, *, provider: str | None, url: str | None
) -> float | None:
    """US dollars at the service that `url` belongs to, or at the named provider's own endpoint."""
    from genai_prices import Usage, calc_price

    usage = Usage(input_tokens=input_tokens, output_tokens=output_tokens)
    try:
        if not url:
            return float(calc_price(usage, model, provider_id=provider).total_price)
        found = calc_price(usage, model, provider_api_url=url)
    except LookupError:
        return None
    # Some of its patterns would also match the start of a longer host name.
    matched = re.match(found.provider.api_pattern, url)
    whole_host = matched and str(urlsplit(url).hostname) in matched.group()
    return float(found.total_price) if whole_host else None


@lru_cache
def listed_rates(model: str, provider: str | None, tier: str | None, usual: Rates) -> Rates:
    """A model's rates in the table. Those that it doesn't list stay as `usual` has them."""
    from genai_prices import Usage, calc_price

    def price(tier: str | None = None, **cached: int) -> float:
        usage = Usage(input_tokens=1000, **cached)
        context = {"service_tier": tier} if tier else None
        return float(
            calc_price(usage, model, provider_id=provider, price_context=context).total_price
        )

    try:
        plain = price()
        listed = price(cache_read_tokens=1000), price(cache_write_tokens=1000), price(tier)
        return Rates(
            *(old if new == plain else new / plain for new, old in zip(listed, usual, strict=True))
        )
    except (LookupError, ZeroDivisionError):
        return usual
