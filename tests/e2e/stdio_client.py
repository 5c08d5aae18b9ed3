"""Drives the notes example over stdio in each era, and prints what came back."""

import asyncio
import json
import sys

from mcp import Client, StdioServerParameters, stdio_client


async def use(mode):
    async with Client(stdio_client(StdioServerParameters(command=sys.argv[1])), mode=mode) as client:
        assert [tool.name for tool in (await client.list_tools()).tools] == ["add_note", "run_timer"]
        saved = await client.call_tool("add_note", {"text": "from Python"})
        note = await client.read_resource(saved.structured_content["uri"])
        return [client.protocol_version, note.contents[0].text]


print(json.dumps({mode: asyncio.run(use(mode)) for mode in ("legacy", "auto")}))
