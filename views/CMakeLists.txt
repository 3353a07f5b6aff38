# The models link no widgets, so they can be tested without a screen.
file(GLOB model_sources CONFIGURE_DEPENDS models/*.cpp models/*.h)
add_library(jitscope_models STATIC ${model_sources})
target_link_libraries(jitscope_models PUBLIC jitscope_storage Qt6::Gui)

file(GLOB widget_sources CONFIGURE_DEPENDS widgets/*.cpp widgets/*.h)
add_library(jitscope_widgets STATIC ${widget_sources})
target_link_libraries(jitscope_widgets PUBLIC jitscope_models Qt6::Widgets PRIVATE QCustomPlotQt6::QCustomPlotQt6)

set_target_properties(jitscope_models jitscope_widgets PROPERTIES AUTOMOC ON)
