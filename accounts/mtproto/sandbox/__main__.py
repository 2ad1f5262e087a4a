"""python -m accounts.mtproto.sandbox --state DIR --port PORT --control-port PORT"""

import argparse
import asyncio
import gc
import logging
import sqlite3
import sys
from pathlib import Path


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m accounts.mtproto.sandbox",
        description="A stand-in for Telegram on 127.0.0.1.",
    )
    parser.add_argument("--state", type=Path, required=True, help="folder for its key and record")
    parser.add_argument("--port", type=int, required=True, help="for MTProto; 0 takes any")
    parser.add_argument("--control-port", type=int, required=True, help="for HTTP; 0 takes any")
    options = parser.parse_args()
    logging.basicConfig(format="%(asctime)s sandbox %(levelname)s %(message)s")
    # Collecting while the schema's thousands of classes load would double the time to start.
    gc.set_threshold(50_000)
    from accounts.mtproto.sandbox.server import serve

    try:
        asyncio.run(serve(options.state, options.port, options.control_port))
    except (OSError, OverflowError, sqlite3.Error) as error:
        sys.exit(f"The sandbox cannot run: {error}")


if __name__ == "__main__":
    main()
