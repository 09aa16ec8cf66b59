# The sanitizers would learn nothing here that the bridge's own tests do not tell them.
if(LOKA_SANITIZE)
  return()
endif()

find_program(NODE node REQUIRED)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/web/node_modules ${CMAKE_CURRENT_BINARY_DIR}/node_modules
     SYMBOLIC)

file(GLOB sources CONFIGURE_DEPENDS *.ts)
file(GLOB tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.test.ts)
list(TRANSFORM tests REPLACE "\\.ts$" ".mjs" OUTPUT_VARIABLE bundles)
add_custom_command(
  OUTPUT ${bundles}
  COMMAND ${LOKA_ESBUILD} --platform=node --target=node18 --format=esm --packages=external
          --sourcemap --out-extension:.js=.mjs --outdir=${CMAKE_CURRENT_BINARY_DIR} ${tests}
  DEPENDS ${sources} loka_web
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  COMMENT "Bundling the browser tests")
add_custom_target(test-browser ALL DEPENDS ${bundles})

foreach(bundle IN LISTS bundles)
  string(REPLACE ".test.mjs" "" name browser-${bundle})
  add_test(NAME ${name} COMMAND ${NODE} --enable-source-maps --test-reporter=spec ${bundle})
  set_tests_properties(${name} PROPERTIES TIMEOUT 600 ENVIRONMENT
    "LOKA_PROGRAM=${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/loka;LOKA_SOURCE=${PROJECT_SOURCE_DIR}")
endforeach()
