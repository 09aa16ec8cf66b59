# The smallest whole service, for testing the shell from outside.
add_executable(echo-service service/echo/main.c)
set_target_properties(echo-service PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
loka_link(echo-service USES service)

loka_test(service USES service test_support)
target_compile_definitions(test-service PRIVATE ECHO_SERVICE="$<TARGET_FILE:echo-service>")
add_dependencies(test-service echo-service)
