"""Is asked and notified by the live fixture. Arguments: a mode, and an endpoint or a program."""

import asyncio
import json
import os
import sys

from mcp import Client, StdioServerParameters, stdio_client, types

mode, target = sys.argv[1:]
seen = {"questions": [], "logs": [], "changes": []}


async def elicit(_context, params):
    seen["questions"].append(params.message)
    if params.mode == "url":
        return types.ElicitResult(action="accept")
    return types.ElicitResult(action="accept", content={"size": "l"} if "size" in params.message else {"confirm": True})


async def sample(_context, _params):
    return types.CreateMessageResult(role="assistant", model="none", content=types.TextContent(type="text", text="red"))


async def roots(_context):
    return types.ListRootsResult(roots=[types.Root(uri="file:///work")])


async def log(params):
    seen["logs"].append(params.data)


async def main():
    changes = asyncio.Queue()

    async def hear(message):
        if getattr(message, "method", "").endswith(("list_changed", "updated")):
            changes.put_nowait(message.method)

    async def change(client, next_change):
        for tool, arguments in [("touch", {"uri": "notes://7"}), ("add_tool", {"name": "python"})]:
            await client.call_tool(tool, arguments)
            seen["changes"].append(await asyncio.wait_for(next_change(), 10))

    program = StdioServerParameters(command=target, args=["--stdio"], env={"LEDGER": os.environ["LEDGER"]})
    callbacks = {"elicitation_callback": elicit, "sampling_callback": sample, "list_roots_callback": roots, "logging_callback": log}
    server = target if target.startswith("http") else stdio_client(program)
    identity = types.Implementation(name="python-client", version="1")
    async with Client(server, mode=mode, client_info=identity, message_handler=hear, log_level="error", **callbacks) as client:
        seen["ordered"] = (await client.call_tool("order", {"item": f"python {mode}"})).content[0].text
        seen["interview"] = (await client.call_tool("interview", {})).structured_content
        if mode == "legacy":
            await client.set_logging_level("error")
            await client.subscribe_resource("notes://7")
            await change(client, changes.get)
        else:
            async with client.listen(tools_list_changed=True, resource_subscriptions=["notes://7"]) as events:

                async def next_event():
                    return type(await anext(events)).__name__

                await change(client, next_event)
        await client.call_tool("work", {})
    print(json.dumps(seen))


asyncio.run(main())
