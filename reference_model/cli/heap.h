#pragma once

namespace assay {

/// Puts the next megabytes of the C library's heap on huge pages. Reading a graph makes thousands
/// of small objects, and faulting their pages in one by one can take as long as evaluating it. This
/// changes the whole process, so it is for main() alone.
void prepareHeap();

}  // namespace assay
