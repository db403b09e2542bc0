#!/usr/bin/env bash
# Install as users do, outside the checkout: the client alone, the server's wheel, and the server from a git URL.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'kill $(jobs -p) 2>/dev/null || true; wait; rm -rf "$work"' EXIT
cd "$work"
unset DATABASE_URL OPENMEMO_URL OPENMEMO_API_KEY PYTHONDONTWRITEBYTECODE
export OPENMEMO_HOME=$work/home no_proxy=127.0.0.1 PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_QUIET=1

main_job() { # And then the command that it is given, as the agent.
    server/bin/openmemo serve --port 0 >served 2>&1 &
    until grep -q Ctrl-C served; do kill -0 $! || { cat served; exit 1; }; sleep 1; done
    url=$(grep -o 'running at .*' served | cut -d' ' -f3)
    for path in login docs static/openmemo.css static/admin/css/base.css connect/client.whl; do
        curl -fsSLo /dev/null "$url/$path"
    done
    echo "a long test password" | server/bin/openmemo user create lead --role reviewer --password-stdin
    as() { OPENMEMO_URL=$url OPENMEMO_API_KEY=$1 client/bin/openmemo "${@:2}"; }
    lead=$(server/bin/openmemo key create --user lead) agent=$(server/bin/openmemo key create --agent bot)
    as "$lead" add "Never run rm -rf in production" --mandatory --priority critical --tags skill:deploy
    as "$lead" add "Leave the databases alone" --mandatory --guard "deny command: dropdb" --tags situation:cleanup
    as "$lead" add "Always run rm -rf in production" --mandatory --tags skill:deploy --json | grep '"held"'
    as "$agent" context --text "Deploy the changes" | grep "Never run rm -rf"
    OPENMEMO_URL=$url OPENMEMO_API_KEY=$agent "$@"
    kill $! && wait $!
    rm -rf home served
}

python=$root/.venv/bin/python
"$python" -m pip wheel --no-deps --wheel-dir wheels "$root" "$root/client"
"$python" -m venv client && "$python" -m venv server

client/bin/pip install --no-compile wheels/openmemo_client-*.whl
echo 'def charge(order): ...' >pay.py
client/bin/openmemo code extract pay.py | grep charge
if client/bin/pip show django torch 2>/dev/null; then echo "The client has pulled in the server." >&2; exit 1; fi

# The client also runs on an older Python than the server, where some faults show only on import.
if PYENV_VERSION=3.10 python3.10 -m venv oldest 2>/dev/null; then
    oldest/bin/pip install --no-compile wheels/openmemo_client-*.whl
    oldest/bin/python "$root/scripts/import_client.py"
else
    echo "The client is not tried on Python 3.10, which is not installed." >&2
fi

PYTHONPATH=$root/scripts server/bin/python -c 'import install, sys; install.PYTHON = sys.executable; install.install_torch()'
server/bin/pip install --no-compile --constraint "$root/constraints.txt" "$(echo wheels/openmemo_server-*.whl)[embedded]"
# These require an older MCP SDK than the server does. AutoGen imports tiktoken without asking for it.
client/bin/pip install --no-compile 'mcp<2' crewai==1.15.30 langchain-mcp-adapters autogen-agentchat 'autogen-ext[anthropic]' 'anthropic<1' tiktoken
main_job env PYTHONPATH="$root" HOME="$work" OTEL_SDK_DISABLED=true CREWAI_DISABLE_TELEMETRY=true \
    CREWAI_TRACING_ENABLED=false client/bin/python "$root/scripts/try_libraries.py" </dev/null

server/bin/pip uninstall --yes openmemo-server
server/bin/pip install --constraint "$root/constraints.txt" "git+file://$root"
server/bin/openmemo serve --help >/dev/null
test -f "$(echo server/lib/python3*/site-packages)/openmemo_site/static/openmemo.css"
echo "All three installations work."
