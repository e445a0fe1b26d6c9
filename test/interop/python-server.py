"""A server on the official Python SDK, for python_test.go."""

from mcp.server.mcpserver import Context, MCPServer
from pydantic import BaseModel

server = MCPServer("ropes")


class Rope(BaseModel):
    metres: int
    colour: str | None = None


@server.tool()
async def coil(ropes: list[Rope], ctx: Context) -> Rope:
    """Tie ropes together."""
    await ctx.report_progress(1, 2, "tying")
    return Rope(metres=sum(r.metres for r in ropes))


@server.resource("knots://{name}")
def knot(name: str) -> str:
    return f"How to tie a {name}"


@server.prompt()
def inspect(what: str) -> str:
    return f"Look for wear on {what}"


server.run()
