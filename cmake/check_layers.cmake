# Fails if a folder includes one that comes after it in these lists, or is in neither.
# Usage: cmake -DROOT=<source folder> -DSTAMP=<the output of the build step> -P check_layers.cmake
cmake_minimum_required(VERSION 3.22)

set(reference_model_layers include core graph io ops legacy mlir fast runtime testcase tools samples cli)
set(verif_layers system dump bounds locate diff cause compare prove findings report suite generate cosim cli)

set(inputs "")
foreach(part reference_model verif)
  file(GLOB_RECURSE paths LIST_DIRECTORIES true RELATIVE ${ROOT}/${part} ${ROOT}/${part}/*)
  list(FILTER paths EXCLUDE REGEX "^tests(/|$)")
  list(APPEND inputs ${ROOT}/${part})
  foreach(path ${paths})
    list(APPEND inputs ${ROOT}/${part}/${path})
    if(NOT path MATCHES "^([^/]+)/.*\\.(h|cpp|def)$")
      continue()
    endif()
    list(FIND ${part}_layers ${CMAKE_MATCH_1} layer)
    if(layer LESS 0)
      message(SEND_ERROR "${part}/${CMAKE_MATCH_1} has no place in cmake/check_layers.cmake")
      continue()
    endif()
    math(EXPR count "${layer} + 1")
    list(SUBLIST ${part}_layers 0 ${count} allowed)
    if(part STREQUAL verif)
      # The harness may use the model, but not its tuned kernels, and its flags only in verif/cli.
      set(of_model ${reference_model_layers})
      list(REMOVE_ITEM of_model fast cli)
      list(APPEND allowed ${of_model})
    endif()
    # The installed headers, and text that the build embeds.
    list(APPEND allowed tosa_assay embedded)

    file(STRINGS ${ROOT}/${part}/${path} includes REGEX "^ *# *include *\"[^\"/]+/")
    foreach(line ${includes})
      string(REGEX MATCH "\"([^/]+)/[^\"]*\"" header ${line})
      if(NOT CMAKE_MATCH_1 IN_LIST allowed)
        message(SEND_ERROR "${part}/${path} must not include ${header}: see docs/architecture.md")
      endif()
    endforeach()
  endforeach()
endforeach()

# A folder is among the inputs, since its time changes when it gets a new file.
list(TRANSFORM inputs REPLACE " " "\\\\ ")
list(JOIN inputs " " inputs)
string(REPLACE " " "\\ " target ${STAMP})
file(WRITE ${STAMP}.d "${target}: ${inputs}\n")
