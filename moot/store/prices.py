"""What a run cost, where every price is known. Prices come with the genai-prices package."""

from collections.abc import Mapping

from moot.records.result import Usage


def cost(usage: Mapping[str, Usage]) -> float | None:
    """US dollars at list prices. None if no model was hosted, or if any has no known price."""
    specs = [(used.model or name, used) for name, used in usage.items()]
    costs = [_cost(spec, used) for spec, used in specs if spec.partition(":")[0] != "local"]
    return None if not costs or None in costs else sum(filter(None, costs))


def _cost(name: str, usage: Usage) -> float | None:
    if not usage.list_price or not usage.tokens:
        return None
    import genai_prices

    provider, _, model = name.partition(":")
    # Some prices rise with the length of one request, so the mean request is priced.
    mean = genai_prices.Usage(
        input_tokens=-(-usage.input_tokens // usage.calls),
        cache_read_tokens=usage.cached_tokens // usage.calls,
        output_tokens=round(usage.output_tokens / usage.calls),
    )
    try:
        price = genai_prices.calc_price(mean, model_ref=model, provider_id=provider)
    except (LookupError, ValueError):
        return None
    return float(price.total_price) * usage.calls
