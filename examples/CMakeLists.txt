set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)

add_executable(product product.c)
target_link_libraries(product PRIVATE lathe::lathe)

find_package(PNG)
find_package(JPEG)
if(PNG_FOUND AND JPEG_FOUND)
  add_executable(resnet resnet/main.c resnet/network.c resnet/decode.c resnet/resize.c)
  target_link_libraries(resnet PRIVATE lathe::lathe PNG::PNG JPEG::JPEG)
endif()

find_package(ZLIB)
if(ZLIB_FOUND)
  add_executable(train train/main.c train/model.c train/idx.c)
  target_link_libraries(train PRIVATE lathe::lathe ZLIB::ZLIB m)
endif()
