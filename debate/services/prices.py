"""List prices, from the table that ships inside genai-prices."""

from functools import lru_cache


@lru_cache(maxsize=4096)
def list_price(
    model: str, input_tokens: int, output_tokens: int, *, provider: str | None, url: str | None
) -> float | None:
    """US dollars at the service that `url` belongs to, or at the named provider's own endpoint."""
    from genai_prices import Usage, calc_price

    usage = Usage(input_tokens=input_tokens, output_tokens=output_tokens)
    try:
        if url:
            return float(calc_price(usage, model, provider_api_url=url).total_price)
        return float(calc_price(usage, model, provider_id=provider).total_price)
    except LookupError:
        return None
