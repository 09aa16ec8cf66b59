loka_program(loka-bridge USES cluster service web PACKAGES libwebsockets libsodium)
