jitscope_batches(analysis_sources views/analysis)
add_library(jitscope_analysis STATIC ${analysis_sources})
target_link_libraries(jitscope_analysis PUBLIC jitscope_storage)

# The models link no widgets, so they can be tested without a screen.
jitscope_batches(model_sources views/models)
file(GLOB model_headers CONFIGURE_DEPENDS models/*.h)
add_library(jitscope_models STATIC ${model_sources} ${model_headers})
target_link_libraries(jitscope_models PUBLIC jitscope_analysis Qt6::Gui)

jitscope_batches(widget_sources views/widgets views/pages)
file(GLOB widget_headers CONFIGURE_DEPENDS widgets/*.h pages/*.h)
add_library(jitscope_widgets STATIC ${widget_sources} ${widget_headers})
target_link_libraries(jitscope_widgets PUBLIC jitscope_models Qt6::Widgets)

set_target_properties(jitscope_models jitscope_widgets PROPERTIES AUTOMOC ON)
