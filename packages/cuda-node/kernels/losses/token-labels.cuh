#pragma once

// What tokenLabels gives a position that has no class.
enum TokenKind { kIgnoredToken = -1, kFaultyToken = -2 };
