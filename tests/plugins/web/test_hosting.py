import logging
from unittest.mock import patch

import debate_web
from tests.debate.reviewing.helpers import judged
from tests.plugins.web.servers import in_a_thread


def test_hosting_leaves_the_programs_log_handlers_open():
    handler = logging.Handler()
    with patch.object(handler, "close") as close, in_a_thread(debate_web.aview, judged(["0.9"])):
        close.assert_not_called()
