"""Every reason that botocore's model lists for End User Messaging's errors has the right outcome."""

import botocore.session

from bellpull.local.aws.responses import json_error
from tests.support.provider_rig import Rig

# All other reasons are about our own numbers, pools, registrations or account.
ABOUT_THE_MESSAGE = {
    "DESTINATION_PHONE_NUMBER_OPTED_OUT": "opted_out",
    "DESTINATION_PHONE_NUMBER_NOT_VERIFIED": "permanent",
    "DESTINATION_PHONE_NUMBER_BLOCKED_BY_PROTECT_NUMBER_OVERRIDE": "permanent",
    "DESTINATION_COUNTRY_BLOCKED_BY_PROTECT_CONFIGURATION": "permanent",
    "DESTINATION_COUNTRY_BLOCKED": "permanent",
    "MAXIMUM_SIZE_EXCEEDED": "permanent",
    "PRICE_OVER_THRESHOLD": "permanent",
    "CANNOT_PARSE": "permanent",
    "FIELD_VALIDATION_FAILED": "permanent",
    "INVALID_PARAMETER": "permanent",
    "INVALID_REQUEST": "permanent",
    "OTHER": "permanent",
}


def test_a_fault_of_our_number_or_account_leaves_the_text_for_the_next_provider():
    rig, outcomes = Rig(), {}
    model = botocore.session.get_session().get_service_model("pinpoint-sms-voice-v2")
    for error in model.operation_model("SendTextMessage").error_shapes:
        for reason in error.members["Reason"].enum if "Reason" in error.members else ():
            rig.answers.append(json_error(400, error.name, "Refused", Reason=reason))
            outcomes[reason] = rig.send("sms", "pinpoint")[0].outcome
    assert outcomes["INVALID_IDENTITY_FOR_DESTINATION_COUNTRY"] == "transient"
    assert {reason: each for reason, each in outcomes.items() if each != "transient"} == ABOUT_THE_MESSAGE
