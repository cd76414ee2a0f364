wattflow_layer(device wattflow_base ${CMAKE_DL_LIBS})
