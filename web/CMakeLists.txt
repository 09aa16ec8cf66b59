find_program(NPM npm REQUIRED)
find_program(CLANG clang REQUIRED)
find_program(PROTOC protoc REQUIRED)

set(packages ${CMAKE_CURRENT_SOURCE_DIR}/node_modules/.package-lock.json)
set(wasm ${CMAKE_CURRENT_BINARY_DIR}/subject.wasm)

# All build folders share one node_modules, so a new folder does not install it again.
file(GLOB protos CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/proto/loka/v1/*.proto)
add_custom_command(
  OUTPUT prepared
  BYPRODUCTS ${packages}
  COMMAND test ${packages} -nt package-lock.json || ${NPM} ci --ignore-scripts --loglevel=error
  COMMAND ${NPM} run --silent generate
  COMMAND ${CMAKE_COMMAND} -E touch ${CMAKE_CURRENT_BINARY_DIR}/prepared
  DEPENDS package-lock.json ${protos}
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  COMMENT "Installing npm packages and generating the browser's protobuf codec")

file(GLOB subject CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/lib/subject/*.[ch])
add_custom_command(
  OUTPUT ${wasm}
  COMMAND ${CLANG} --target=wasm32 -O2 -mbulk-memory -ffreestanding -nostdlib -Wall -Wextra -Werror
          -I${PROJECT_SOURCE_DIR}/include -I${PROJECT_SOURCE_DIR}/lib
          -Wl,--no-entry,--strip-all,--export=loka_pose_unpack,--export=__heap_base
          ${PROJECT_SOURCE_DIR}/lib/subject/pose.c -o ${wasm}
  DEPENDS ${subject} ${PROJECT_SOURCE_DIR}/include/loka/geometry.h
  COMMENT "Building lib/subject to WebAssembly")

# The bundler and all that it needs to build the client; the tests use it too.
set(LOKA_ESBUILD ${CMAKE_CURRENT_SOURCE_DIR}/node_modules/.bin/esbuild --bundle --log-level=warning
    --alias:subject.wasm=${wasm} --loader:.wasm=binary CACHE INTERNAL "")

set(pages index.html viewer.js viewer.css icon.svg)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*)
add_custom_command(
  OUTPUT ${pages}
  COMMAND ${LOKA_ESBUILD} --format=esm --target=es2022 --minify
          --loader:.html=copy --loader:.svg=copy --outdir=${CMAKE_CURRENT_BINARY_DIR}
          viewer=main.ts viewer=viewer.css index.html icon.svg
  DEPENDS ${sources} ${wasm} ${CMAKE_CURRENT_BINARY_DIR}/prepared
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/src/viewer
  COMMENT "Bundling the viewer")

add_library(loka_web STATIC pages.c)
target_include_directories(loka_web PUBLIC ${PROJECT_SOURCE_DIR})
foreach(page IN LISTS pages)
  string(MAKE_C_IDENTIFIER loka_${page} symbol)
  loka_embed(loka_web ${symbol} ${CMAKE_CURRENT_BINARY_DIR}/${page})
endforeach()
