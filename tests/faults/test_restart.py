import threading

from tests.lab import tools
from tests.model_server import call, complete
from tests.served import Served, eventually


def test_a_paused_run_and_a_running_one_survive_kill_9_and_sigterm_exits_cleanly(tmp_path, model_server):
    with Served(tmp_path) as studio:
        admin = studio.start().client()
        admin.post("/connections", {"name": "main", "model": "openai/gpt-4o-mini", "api_base": model_server.url})
        admin.post("/tables", {"name": "log", "columns": [{"name": "ref", "type": "text"}]})
        admin.post("/actions", {"name": "write", "kind": "table_write", "table": "log"})
        content = {"objective": "Go.", "tools": tools("write")}

        model_server.script(call("write", rows=[{"ref": "paused"}]), call("__pause_for_human__", question="More?"))
        paused = admin.settled(admin.post("/runs", content))
        never = threading.Event()
        model_server.script(call("write", rows=[{"ref": "running"}]), complete().using(wait_for=never))
        running = admin.post("/runs", content)
        model_server.wait_for_requests(4)

        studio.kill()
        never.set()
        model_server.respond_with(lambda _: complete())
        studio.start()

        running = admin.settled(running)
        assert (running["status"], running["usage"]["llm_calls"], running["usage"]["estimated"]) == (
            "completed",
            3,
            True,
        )
        assert admin.get(f"/runs/{paused['id']}")["status"] == "paused"
        admin.post(f"/runs/{paused['id']}/resume", {"instructions": "Finish."})
        assert admin.settled(paused)["status"] == "completed"
        assert [row["ref"] for row in admin.get("/tables/log/rows")["items"]] == ["paused", "running"]
        assert float(admin.get("/org")["month"]["reserved_usd"]) == 0

        stopping = threading.Event()
        model_server.script(complete().using(wait_for=stopping))
        admin.post("/runs", content)
        model_server.wait_for_requests(7)
        studio.process.terminate()
        eventually(lambda: "Finishing the steps in flight" in studio.log.read_text())
        stopping.set()
        assert (studio.process.wait(60), "Traceback" in studio.log.read_text()) == (0, False)
