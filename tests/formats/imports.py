"""`regretless import` of fixed rows, with a stand-in for the service's side of each call."""

import json
from unittest import mock

import httpx
from click.testing import CliRunner

from regretless_service.cli import main
from regretless_service.log.specs import fill

ROWS = "colour,weight,label\n" + "red,1.5,cherry\ngreen,40,lime\n" * 3
BATCH = 2


def run_import(journals, *, learned, answered):
    """Import `ROWS` into a model that has `learned` so many, and stop after `answered` batches.

    Gives the command's result, and each batch that it sent. Standard input has no path, so the
    journal has the same name on every machine.
    """
    batches = []

    def answer(request):
        if request.method == "GET":
            spec = fill({"task": "multiclass"}).flat()
            stats = {"learned": learned, "hints": []}
            return {"spec": spec, "stats": stats, "generation": "first", "started": 1}
        body = json.loads(request.content)
        batches.append([item["event_id"] for item in body["items"]])
        if len(batches) > answered:
            raise KeyboardInterrupt
        return {"items": [{"status": "accepted"}] * len(body["items"])}

    def respond(transport, request):
        return httpx.Response(200, json=answer(request))

    command = ["import", "-", "--format=csv", "--model=fruit", "--url=http://service.invalid"]
    command += [f"--batch-size={BATCH}", f"--journal-dir={journals}"]
    with mock.patch.object(httpx.HTTPTransport, "handle_request", respond):
        return CliRunner().invoke(main, command, input=ROWS), batches
