"""List prices, from the table that ships inside genai-prices."""

import re
from functools import lru_cache
from urllib.parse import urlsplit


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
