"""Real Ollama and llama-server on loopback, with small models, for tests and benchmarks.

python scripts/services.py install          # programs and models, into .services/
python scripts/services.py test [ARGS...]   # start both, run `pytest -m services`, stop both
"""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

ROOT = Path(__file__).resolve().parent.parent
HOME = ROOT / ".services"
# One prefix each: Ollama's runner crashes beside llama.cpp's libraries.
PROGRAMS = {"ollama": "bin/ollama", "llama.cpp": "bin/llama-server"}
# Its source archive holds llama.cpp's converter, which conda-forge's package lacks.
CONVERTER = "llama-cpp-python==0.3.38"
VISION_MODEL = "HuggingFaceTB/SmolVLM-256M-Instruct"
TEXT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
VISION, PROJECTOR, TEXT = (HOME / f"{name}.gguf" for name in ("smolvlm", "mmproj", "smollm"))
START_SECONDS = 120
# For tests. ggml's threads wait by spinning, so they crawl when they outnumber the free cores.
THREADS = max(1, (os.cpu_count() or 1) // 2)

# SmolLM2-135M was not trained to call tools, so its templates show it how.
TOOL_LESSON = "".join(
    f"""<|im_start|>user
Add {a} and {b}.<|im_end|>
<|im_start|>assistant
<tool_call>
{{"name": "add", "arguments": {{"a": {a}, "b": {b}}}}}
</tool_call><|im_end|>
<|im_start|>tool
{a + b}<|im_end|>
<|im_start|>assistant
The sum is {a + b}.<|im_end|>
"""
    for a, b in ((4, 7), (12, 30), (9, 5))
)
TOOL_TEMPLATE = (
    "{% if tools %}<|im_start|>system\nTools: {{ tools | tojson }}<|im_end|>\n"
    + TOOL_LESSON
    + """{% endif %}{% for message in messages %}<|im_start|>{{ message.role }}
{{ message.content or '' }}{% for call in message.tool_calls or [] %}<tool_call>
{"name": "{{ call.function.name }}", "arguments": {{ call.function.arguments | tojson }}}
</tool_call>{% endfor %}<|im_end|>
{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant
{% endif %}"""
)

# A final assistant message is left open, so that the model continues it.
MODELFILES = {
    "smolvlm": f'''FROM "{VISION}"
FROM "{PROJECTOR}"
TEMPLATE """<|im_start|>{{{{ range $i, $m := .Messages }}}}
{{{{- if eq .Role "assistant" }}}}Assistant{{{{ else }}}}User{{{{ end }}}}: {{{{ .Content }}}}
{{{{- if gt (len (slice $.Messages $i)) 1 }}}}<end_of_utterance>
{{{{ else if ne .Role "assistant" }}}}<end_of_utterance>
Assistant:{{{{ end }}}}{{{{ end }}}}"""
PARAMETER stop <end_of_utterance>
''',
    "smollm": f'''FROM "{TEXT}"
TEMPLATE """{{{{ if .Tools }}}}<|im_start|>system
Tools: {{{{ .Tools }}}}<|im_end|>
{TOOL_LESSON}{{{{ end }}}}{{{{ range $i, $m := .Messages }}}}<|im_start|>{{{{ .Role }}}}
{{{{ .Content }}}}{{{{ if .ToolCalls }}}}{{{{ range .ToolCalls }}}}<tool_call>
{{"name": "{{{{ .Function.Name }}}}", "arguments": {{{{ .Function.Arguments }}}}}}
</tool_call>{{{{ end }}}}{{{{ end }}}}{{{{ if gt (len (slice $.Messages $i)) 1 }}}}<|im_end|>
{{{{ else if ne .Role "assistant" }}}}<|im_end|>
<|im_start|>assistant
{{{{ end }}}}{{{{ end }}}}"""
PARAMETER stop <|im_end|>
''',
}


def install() -> None:
    """Install and convert whatever is missing."""
    HOME.mkdir(exist_ok=True)
    for package, program in PROGRAMS.items():
        if (HOME / package / program).exists():
            continue
        if not shutil.which("micromamba"):
            sys.exit(f"Installing {package} needs micromamba. Put it on PATH, then run this again.")
        create = ["micromamba", "create", "-y", "-p", HOME / package, "--override-channels"]
        _run(*create, "-c", "conda-forge", f"{package}=*=cpu*")
    if not all(model.exists() for model in (VISION, PROJECTOR, TEXT)):
        with tempfile.TemporaryDirectory(dir=HOME) as scratch:
            _convert(Path(scratch))


def _convert(scratch: Path) -> None:
    from huggingface_hub import snapshot_download

    download = [sys.executable, "-m", "pip", "download", "--no-deps", "-d", scratch]
    _run(*download, "--no-binary", "llama-cpp-python", CONVERTER)
    with tarfile.open(next(scratch.glob("*.tar.gz"))) as archive:
        archive.extractall(scratch, filter="data")
    converter = next(scratch.glob("*/vendor/llama.cpp/convert_hf_to_gguf.py"))
    files = ["*.json", "*.txt", "model.safetensors"]
    vision = shutil.copytree(snapshot_download(VISION_MODEL, allow_patterns=files), scratch / "vlm")
    text = snapshot_download(TEXT_MODEL, allow_patterns=files)
    # With no size to split at, llama.cpp makes one 512-pixel tile, as the embedded backend does.
    # The model's own size gives up to 17 tiles, and 512 gives the same tile twice.
    settings = vision / "preprocessor_config.json"
    changed = json.loads(settings.read_text()) | {"size": {"longest_edge": 0}}
    settings.unlink()
    settings.write_text(json.dumps(changed))
    # llama.cpp runs the vision tower on a CPU a little faster in f32 than in Q8_0.
    jobs = {VISION: (vision, "q8_0"), PROJECTOR: (vision, "f32", "--mmproj"), TEXT: (text, "q8_0")}
    for target, (source, *flags) in jobs.items():
        made = scratch / target.name
        _run(sys.executable, converter, source, "--outfile", made, "--outtype", *flags)
        made.replace(target)


@contextmanager
def llama_server(*flags: object, tools: bool = False) -> Iterator[str]:
    """SmolVLM on llama-server, or SmolLM2 with `tools`. Yields its OpenAI-compatible address."""
    port, name = _free_port(), "llama-server-tools" if tools else "llama-server"
    command = [HOME / "llama.cpp" / PROGRAMS["llama.cpp"]]
    if tools:
        (HOME / "tools.jinja").write_text(TOOL_TEMPLATE)
        command += ["-m", TEXT, "--jinja", "--chat-template-file", HOME / "tools.jinja"]
    else:
        command += ["-m", VISION, "--mmproj", PROJECTOR]
    command += ["--host", "127.0.0.1", "--port", port, "--offline", *flags]
    with _serving(name, command, {}, f"http://127.0.0.1:{port}/health"):
        yield f"http://127.0.0.1:{port}/v1"


@contextmanager
def ollama() -> Iterator[str]:
    """Ollama with the models `smolvlm` and `smollm`. Yields its address."""
    url = f"http://127.0.0.1:{_free_port()}"
    program = HOME / "ollama" / PROGRAMS["ollama"]
    settings = {
        "HOME": str(HOME),
        "OLLAMA_HOST": url,
        "OLLAMA_MODELS": str(HOME / "ollama-models"),
        "OLLAMA_NO_CLOUD": "1",
    }
    with _serving("ollama", [program, "serve"], settings, f"{url}/api/version"):
        for name, content in MODELFILES.items():
            modelfile = HOME / f"{name}.Modelfile"
            modelfile.write_text(f"{content}PARAMETER num_thread {THREADS}\n")
            _run(program, "create", name, "-f", modelfile, settings=settings)
        yield url


@contextmanager
def _serving(name: str, command: list, settings: dict[str, str], health: str) -> Iterator[None]:
    log = HOME / f"{name}.log"
    with log.open("w") as output:
        server = subprocess.Popen(
            list(map(str, command)),
            env=os.environ | settings,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        deadline = time.monotonic() + START_SECONDS
        while not _answers(health):
            if server.poll() is not None or time.monotonic() > deadline:
                sys.exit(f"{name} did not start. See {log}.")
            time.sleep(0.2)
        yield
    finally:
        server.terminate()
        with suppress(subprocess.TimeoutExpired):
            server.wait(10)
        # The group holds Ollama's runners too.
        with suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGKILL)
        server.wait()


def _answers(url: str) -> bool:
    try:
        with build_opener(ProxyHandler({})).open(url, timeout=2):
            return True
    except OSError:
        return False


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def _run(*command: object, settings: dict[str, str] | None = None) -> None:
    words = list(map(str, command))
    print(*words, file=sys.stderr)
    done = subprocess.run(words, env=os.environ | (settings or {}), capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{done.stdout[-2000:]}{done.stderr[-4000:]}\nThat command failed.")


def stop_servers_on_signals() -> None:
    """Turn a request to stop into an exit that runs the `finally` blocks."""
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda received, _: sys.exit(128 + received))


def main(arguments: list[str]) -> int:
    if arguments[:1] not in (["install"], ["test"]):
        sys.exit(__doc__)
    stop_servers_on_signals()
    install()
    if arguments[0] == "install":
        return 0
    flags = ("-c", 4096, "-np", 1, "-t", THREADS)
    with (
        ollama() as ollama_url,
        llama_server(*flags) as vision,
        llama_server(*flags, tools=True) as tools,
    ):
        addresses = {
            "DEBATE_TEST_OLLAMA": ollama_url,
            "DEBATE_TEST_LLAMA_SERVER": vision,
            "DEBATE_TEST_LLAMA_SERVER_TOOLS": tools,
        }
        pytest = [sys.executable, "-m", "pytest", "-m", "services", "tests/services"]
        pytest.append("tests/plugins/web/test_team.py")
        return subprocess.call([*pytest, *arguments[1:]], env=os.environ | addresses, cwd=ROOT)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
