"""Exit 0 if the reply holds the first word given, and none of the others."""

import os
import re
import sys
from pathlib import Path

reply = Path(os.environ["PASSDOWN_REPLY"]).read_text(encoding="utf-8")
named = [word for word in sys.argv[1:] if re.search(rf"\b{word}", reply, re.IGNORECASE)]
print("The reply names:", ", ".join(named) or "no action")
sys.exit(named != sys.argv[1:2])
