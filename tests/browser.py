"""Headless Chromium, driven over its debugging pipe, with a record of its errors and requests. Unix only."""

import base64
import fcntl
import json
import os
import shutil
import signal
from pathlib import Path
from select import select

CHROMIUM = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
FLAGS = """--headless --disable-gpu --enable-unsafe-swiftshader --disable-quic --no-first-run --hide-scrollbars
    --disable-background-networking --disable-component-update --disable-sync --remote-debugging-pipe""".split()
PATIENCE_S = 120


class Browser:
    def __init__(self, profile):
        (commands, self.commands), (self.replies, replies) = os.pipe(), os.pipe()
        # Chromium reads commands from descriptor 3 and replies on 4.
        ends = [fcntl.fcntl(end, fcntl.F_DUPFD_CLOEXEC, 5) for end in (commands, replies)]
        actions = [(os.POSIX_SPAWN_DUP2, end, 3 + at) for at, end in enumerate(ends)]
        actions.append((os.POSIX_SPAWN_OPEN, 2, os.devnull, os.O_WRONLY, 0))
        flags = [*FLAGS, f"--user-data-dir={profile}", *(["--no-sandbox"] if os.geteuid() == 0 else [])]
        self.process = os.posix_spawn(CHROMIUM, [CHROMIUM, *flags], os.environ, file_actions=actions)
        for end in (commands, replies, *ends):
            os.close(end)
        self.unread, self.events, self.calls, self.session = b"", [], 0, {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        os.kill(self.process, signal.SIGTERM)
        os.waitpid(self.process, 0)
        os.close(self.commands)
        os.close(self.replies)

    def receive(self):
        while b"\0" not in self.unread:
            assert select([self.replies], [], [], PATIENCE_S)[0], "Chromium does not answer"
            chunk = os.read(self.replies, 1 << 20)
            assert chunk, "Chromium has ended"
            self.unread += chunk
        message, self.unread = self.unread.split(b"\0", 1)
        self.events.append(json.loads(message))
        return self.events[-1]

    def call(self, method, **params):
        self.calls += 1
        command = {"id": self.calls, "method": method, "params": params, **self.session}
        os.write(self.commands, json.dumps(command).encode() + b"\0")
        while (reply := self.receive()).get("id") != self.calls:
            pass
        assert "error" not in reply, reply
        return reply["result"]

    def seen(self, method):
        return [event["params"] for event in self.events if event.get("method") == method]

    def open(self, page, width=1280, height=1000, scale=1):
        self.events.clear()
        size = {"width": width, "height": height, "deviceScaleFactor": scale, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **size)
        self.call("Page.navigate", url=Path(page).resolve().as_uri())
        while not self.seen("Page.loadEventFired"):
            self.receive()
        self.settle()

    def evaluate(self, script):
        reply = self.call("Runtime.evaluate", expression=script, awaitPromise=True, returnByValue=True)
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def settle(self):
        """Waits for the frames in which observers fire and their drawing is done."""
        self.evaluate("(async () => { for (let n = 0; n < 4; n++) await new Promise(requestAnimationFrame) })()")

    def screenshot(self, path):
        Path(path).write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))

    def errors(self):
        """Exceptions, console output, and what the browser logs about the page, such as a blocked request."""
        entries = [event["entry"] for event in self.seen("Log.entryAdded")]
        # The software renderer remarks on its own speed.
        entries = [entry for entry in entries if entry["level"] != "verbose" and "GPU stall" not in entry["text"]]
        return self.seen("Runtime.exceptionThrown") + self.seen("Runtime.consoleAPICalled") + entries

    def requests(self):
        addresses = [event["request"]["url"] for event in self.seen("Network.requestWillBeSent")]
        return [address for address in addresses if not address.startswith("data:")]
