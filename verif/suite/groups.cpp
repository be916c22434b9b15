#include "suite/groups.h"

#include <algorithm>
#include <functional>
#include <map>
#include <set>
#include <tuple>

#include "cause/finding.h"

namespace assay {
namespace {

using Member = CaseGroup::Member;
using CasesByText = std::map<std::string, std::set<const CaseResult*>>;

/// One for each failure that decides a case's outcome, and for each other case that did not pass.
std::vector<Member> membersOf(std::span<const CaseResult> results) {
  std::vector<Member> members;
  for (const CaseResult& result : results) {
    if (result.outcome == CaseOutcome::Passed) continue;
    if (result.failures.empty()) members.push_back({&result});
    for (const CaseFailure& failure : result.failures) {
      if (!failure.waiver || result.outcome != CaseOutcome::Failed)
        members.push_back({&result, &failure});
    }
  }
  return members;
}

/// A small tensor often fits several causes, and the shortest differs from case to case. Of those
/// that fit, the one that is named most often in the whole run is the likeliest.
class CauseChoice {
 public:
  explicit CauseChoice(std::span<const Member> members) {
    for (const Member& member : members) {
      if (member.failure) ++times_named_[{member.result->outcome, member.failure->cause}];
    }
  }

  std::string of(const Member& member) const {
    if (member.failure == nullptr) return member.result->cause;
    const auto times = [&](const std::string& cause) {
      const auto found = times_named_.find({member.result->outcome, cause});
      return found == times_named_.end() ? 0 : found->second;
    };
    std::string best = member.failure->cause;
    for (const std::string& other : member.failure->alternatives) {
      if (times(other) > times(best)) best = other;
    }
    return best;
  }

 private:
  std::map<std::pair<CaseOutcome, std::string>, int64_t> times_named_;
};

std::vector<CountedText> commonestFirst(const CasesByText& cases_by_text) {
  std::vector<CountedText> texts;
  for (const auto& [text, cases] : cases_by_text) texts.push_back({text, std::ssize(cases)});
  std::ranges::stable_sort(texts, std::greater(), &CountedText::cases);
  return texts;
}

std::string operatorOf(const Member& member) {
  return operatorLabel(member.failure ? member.failure->op : member.result->op);
}

CaseGroup groupOf(const std::string& cause, std::span<const Member> members) {
  CaseGroup group{members.front().result->outcome, cause};
  CasesByText operators;
  CasesByText descriptions;
  for (const Member& member : members) {
    operators[operatorOf(member)].insert(member.result);
    if (member.failure && member.failure->cause == cause && !member.failure->description.empty())
      descriptions[member.failure->description].insert(member.result);
    if (group.members.empty() || group.members.back().result != member.result)
      group.members.push_back(member);
  }
  group.operators = commonestFirst(operators);
  group.descriptions = commonestFirst(descriptions);
  return group;
}

}  // namespace

int64_t CaseGroup::countNew() const {
  return std::ranges::count_if(members, [](const Member& member) {
    const std::optional<Change> change = member.result->change;
    return change == Change::Unjudged || change == Change::New || change == Change::Changed;
  });
}

std::vector<CaseGroup> groupByCause(std::span<const CaseResult> results) {
  const std::vector<Member> members = membersOf(results);
  const CauseChoice choice(members);
  std::map<std::tuple<CaseOutcome, std::string, std::string>, std::vector<Member>> by_key;
  for (const Member& member : members) {
    const std::string cause = choice.of(member);
    const std::string op = cause == CauseFinding().name ? operatorOf(member) : "";
    by_key[{member.result->outcome, cause, op}].push_back(member);
  }
  std::vector<CaseGroup> groups;
  groups.reserve(by_key.size());
  for (const auto& [key, alike] : by_key) groups.push_back(groupOf(std::get<1>(key), alike));
  std::ranges::stable_sort(groups, {}, [](const CaseGroup& group) {
    return std::pair(group.outcome, -std::ssize(group.members));
  });
  return groups;
}

}  // namespace assay
