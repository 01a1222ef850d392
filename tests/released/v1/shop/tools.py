"""A shop's refund desk."""

from pydantic import BaseModel

from moot import Name, ToolError, tool


class World(BaseModel):
    returned: dict[str, bool]
    refunded: dict[str, int] = {}


@tool(read_only=True)
def look_up(world: World, order: Name) -> dict:
    """Find whether an order came back."""
    if order not in world.returned:
        raise ToolError(f"There is no order {order}.")
    return {"returned": world.returned[order], "note": "Thanks."}


@tool
def refund(world: World, order: Name, amount: int = 40) -> str:
    """Pay money back."""
    world.refunded[order] = world.refunded.get(order, 0) + amount
    return "Refunded."
