# GSM8K's word problems. The gold is the number after #### in a row's worked answer.
extends: arithmetic
