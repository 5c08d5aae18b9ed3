"""Uses bistro through Python's official client. Arguments: the endpoint, a mode and a date."""

import asyncio
import json
import sys

from mcp import Client, MCPError


async def main(endpoint: str, mode: str, date: str) -> None:
    async with Client(endpoint, mode=mode) as client:

        async def call(tool: str, **arguments: object) -> dict:
            result = await client.call_tool(tool, arguments)
            return result.model_dump(mode="json", by_alias=True, exclude_none=True)

        seen = {"version": client.protocol_version}
        seen["tools"] = [tool.name for tool in (await client.list_tools()).tools]
        seen["menu"] = await call("get_menu", diet="vegan")
        seen["directions"] = await call("get_directions")
        seen["invalid"] = await call("check_availability", party_size=40)
        seen["anonymous"] = await call("list_my_bookings")
        try:
            await call("get_menus")
        except MCPError as error:
            seen["unknown"] = {"code": error.code, "message": error.message}

        free = await call("check_availability", party_size=2, date=date)
        request = {"slot": free["structuredContent"]["items"][0]["slot"], "name": f"python {mode}"}
        seen["asked"] = await call("book_table", **request)
        request["confirmationToken"] = seen["asked"]["structuredContent"]["confirmationToken"]
        seen["booked"] = await call("book_table", **request)
        seen["replayed"] = await call("book_table", **request)
    print(json.dumps(seen))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
